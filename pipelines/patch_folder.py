"""A folder of patches that can be written again and again, and used by kubectl or kustomize."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from urllib.parse import quote

import yaml

from slackwater.core.errors import InputError
from slackwater.core.files import replacing
from slackwater.core.kubernetes import Controller
from slackwater.predictors.rightsizing.patches import KINDS, Patch, Settings, settings_in
from slackwater.reports.text.patches import MARK, heading

# Kustomize knows this name too, and a loop over *.yaml passes it by.
KUSTOMIZATION = "Kustomization"
_PATCH_NAME = re.compile(rf".+_({'|'.join(KINDS)})_.+\.yaml")


def write_patches(folder: Path, patches: Sequence[Patch], ranges_known: bool) -> list[Patch]:
    """Returns those that the folder now holds."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        own = _own_files(folder)
        kept = (
            p.keeping(_earlier(own.get(file_name(p.controller)), p.controller)) for p in patches
        )
        written = [patch for patch in kept if patch.changes]
        texts = {
            file_name(patch.controller): heading(patch, file_name(patch.controller), ranges_known)
            + yaml.safe_dump(patch.body(), sort_keys=False)
            for patch in written
        }
        if _may_have_component(folder, patches, own):
            texts[KUSTOMIZATION] = f"{MARK}\n{_component(written, patches)}"
        for name, text in texts.items():
            with replacing(folder / name) as draft:
                draft.write_text(text, "utf-8")
        for name in own.keys() - texts.keys():
            own[name].unlink()
    except OSError as error:
        raise InputError.at(folder, error.strerror or str(error)) from None
    return written


def file_name(controller: Controller) -> str:
    return "_".join(quote(part, safe="") for part in controller if part) + ".yaml"


def _own_files(folder: Path) -> dict[str, Path]:
    """Another's patch is never replaced, and would be applied along with ours, so it is refused."""
    own = {}
    for path in sorted(folder.iterdir()):
        if path.name == KUSTOMIZATION or _PATCH_NAME.fullmatch(path.name):
            if path.read_bytes().startswith(MARK.encode()):
                own[path.name] = path
            elif path.name != KUSTOMIZATION:
                raise InputError.at(
                    path,
                    "it is not marked as a patch of ours; move it away, or name another folder",
                )
    return own


def _earlier(path: Path | None, controller: Controller) -> Settings:
    try:
        return settings_in(yaml.safe_load(path.read_bytes()), controller.kind) if path else {}
    except (yaml.YAMLError, LookupError, TypeError, ValueError, AttributeError):
        raise InputError.at(path, "it is no longer a patch as we write them; delete it") from None


def _may_have_component(folder: Path, patches: Sequence[Patch], own: Collection[str]) -> bool:
    """A kustomization cannot tell clusters apart, and a folder can have only one."""
    names = {"kustomization.yaml", "kustomization.yml", KUSTOMIZATION}.difference(own)
    one_cluster = len({patch.controller.cluster for patch in patches}) == 1
    return one_cluster and not any((folder / name).exists() for name in names)


def _component(written: Sequence[Patch], known: Sequence[Patch]) -> str:
    namesakes = Counter(patch.controller[2:] for patch in known)
    entries = []
    for controller, *_ in written:
        # Targets are patterns, and to them a manifest without a namespace is in `default`.
        namespace = re.escape(controller.namespace).replace("\\-", "-")
        target = {
            "kind": controller.kind,
            "name": re.escape(controller.name).replace("\\-", "-"),
            "namespace": namespace if namesakes[controller[2:]] > 1 else f"({namespace}|default)",
        }
        entries.append({"path": file_name(controller), "target": target})
    component = {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"}
    return yaml.safe_dump(component | {"patches": entries}, sort_keys=False)
