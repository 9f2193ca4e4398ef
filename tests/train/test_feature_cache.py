from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from threading import Barrier

from moodstream.train.feature_cache import FeatureCache

KEYS = [b"a", b"b", b"c", b"d"]


def test_runs_that_start_together_share_one_new_cache(tmp_path):
    together = Barrier(len(KEYS))

    def store(path, key):
        together.wait()
        with closing(FeatureCache(path)) as cache:
            cache.update([(key, key * 2)])

    with ThreadPoolExecutor(len(KEYS)) as threads:
        for attempt in range(40):
            path = tmp_path / f"{attempt}.sqlite"
            list(threads.map(partial(store, path), KEYS))
            with closing(FeatureCache(path)) as cache:
                assert [cache[key] for key in KEYS] == [key * 2 for key in KEYS]
