"""FGD that looks beyond the next request."""

from slackwater.placement.policies.placements.fgd import Fgd


class FgdFill(Fgd):
    """Fragments also include the GPUs for which a host's cores or memory would run out."""

    fills = True


POLICY = FgdFill
