from contextlib import AbstractContextManager

from slackwater.core.parallel import using_cluster


def cluster(address: str) -> AbstractContextManager[None]:
    """Run the calls inside a `with` block on a Dask cluster, shard by shard.

    Workers need the same release of Slackwater, and the home and the source at the same paths.
    """
    return using_cluster(address)
