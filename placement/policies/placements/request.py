"""The name by which plans know `requests`."""

from slackwater.placement.policies.placements.requests import Requests

POLICY = Requests
