"""Slurm's fair-share factor, for users under accounts that hang from the root."""

import math
from collections.abc import Mapping

import numpy as np

from slackwater.placement.cluster.job import Job


class Associations:
    """Each user under each account, numbered as first seen, with the cores used and forgotten."""

    def __init__(self, shares: Mapping[str, int], half_life_s: float) -> None:
        self._shares, self._half_life_s = shares, half_life_s
        self._numbers: dict[tuple[str, str], int] = {}
        self._accounts: dict[str, int] = {}
        self._account_of = np.zeros(0, int)
        self._held, self._usage = np.zeros(0), np.zeros(0)
        self._settled_s = -math.inf

    def __len__(self) -> int:
        return len(self._numbers)

    def of(self, job: Job) -> int:
        """A user without an account is an account alone."""
        key = job.account or job.tenant, job.tenant
        if key not in self._numbers:
            self._numbers[key] = len(self._numbers)
            account = self._accounts.setdefault(key[0], len(self._accounts))
            self._account_of = np.append(self._account_of, account)
            self._held, self._usage = np.append(self._held, 0), np.append(self._usage, 0)
        return self._numbers[key]

    def hold(self, job: Job, cores: float, now_s: float) -> None:
        number = self.of(job)
        self._settle(now_s)
        self._held[number] = max(self._held[number] + cores, 0)

    def _settle(self, now_s: float) -> None:
        span_s, self._settled_s = now_s - self._settled_s, now_s
        if not 0 < span_s < math.inf:
            return
        if self._half_life_s:
            rate = math.log(2) / self._half_life_s
            self._usage *= math.exp(-rate * span_s)
            span_s = -math.expm1(-rate * span_s) / rate
        self._usage += self._held * span_s

    def _by_account(self, now_s: float) -> tuple[np.ndarray, np.ndarray]:
        """For each association, its account's share of the shares and of the usage."""
        self._settle(now_s)
        shares = np.array([self._shares.get(name, 1) for name in self._accounts], float)
        usage = np.bincount(self._account_of, self._usage)
        shares, usage = shares / (shares.sum() or 1), usage / (usage.sum() or 1)
        return shares[self._account_of], usage[self._account_of]

    def fair_tree(self, now_s: float) -> np.ndarray:
        """Accounts rank by usage over shares, and users within them. Equals share the higher."""
        shares, usage = self._by_account(now_s)
        level = np.divide(usage, shares, out=np.full(len(self), np.inf), where=shares > 0)
        siblings = np.bincount(self._account_of)[self._account_of]
        own = self._usage * siblings / (usage * self._usage.sum() + 1e-300)
        keys = level.astype(complex)  # which sort by their real part, then by the other
        keys.imag = own
        return 1 - np.searchsorted(np.sort(keys), keys) / len(self)

    def classic(self, now_s: float, dampening: float) -> np.ndarray:
        """2^(-effective usage / shares), where a user bears a part of the account's usage."""
        shares, usage = self._by_account(now_s)
        siblings = np.bincount(self._account_of)[self._account_of]
        own = self._usage / (self._usage.sum() or 1)
        effective = (own + (usage - own) / siblings) * siblings / dampening
        return 0.5 ** np.divide(effective, shares, out=np.full(len(self), np.inf), where=shares > 0)
