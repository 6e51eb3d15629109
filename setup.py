"""Map the top-level folders into the `slackwater` package; a static list would miss new ones."""

from setuptools import find_packages, setup

FOLDERS = [
    "core",
    "warehouse",
    "features",
    "predictors",
    "bundle",
    "placement",
    "reports",
    "serving",
    "pipelines",
    "cli",
]
found = find_packages(include=[f"{folder}*" for folder in FOLDERS])
setup(
    packages=["slackwater", *(f"slackwater.{package}" for package in found)],
    package_dir={"slackwater": "src/slackwater"} | {f"slackwater.{f}": f for f in FOLDERS},
)
