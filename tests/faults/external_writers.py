"""People and deployers who change workloads in mid-pass, and enter in the ledger what that does to an original.

The rules are those of "The original count" in docs/reference/scaling.md. Each write is conditional, so what a person
saw is what they changed. They see only counts and versions, and do nothing whose meaning those leave open.
"""

from tests.faults.fleet import AUTOSCALERS, SWITCHES, WITNESS, count_field, count_of, is_fixed, kind_of, path, scaled
from tests.faults.scenario import Fault
from tidescale.sandbox import ApiError

_HIGHEST = 30


class ExternalWriters:
    def __init__(self, fleet, scenario, rng):
        self._fleet, self._scenario, self._rng = fleet, scenario, rng
        self.touched = set()
        """Each is changed once: of two changes between passes, no pass could ever see the first."""

    def act(self, fault, under_way, round_):
        """Returns whether it was done. `under_way` is the workload that a pass is about to write, and a favourite."""
        fleet, rng = self._fleet, self._rng
        key = under_way if under_way in fleet.ledger and rng.random() < 0.6 else rng.choice(sorted(fleet.ledger))
        truth = fleet.ledger[key]
        if key[1] == WITNESS:
            return False
        if fault is Fault.RECREATE:
            if truth.count is not None:
                fleet.delete(key)
            fleet.create(key, rng.choice(SWITCHES.get(kind_of(key), range(3, 8))))
        elif key in self.touched:
            return False
        elif fault is Fault.DELETE:
            fleet.delete(key)
        elif kind_of(key) in SWITCHES:
            return False
        else:
            try:
                if not (self._move_ceiling(key, fault) if truth.bounds else self._scale(key, fault, round_)):
                    return False
            except ApiError as error:
                if error.code != 409:
                    raise
                return False
        self.touched.add(key)
        return True

    def _scale(self, key, fault, round_):
        found = self._fleet.api.get(path(key))
        live, version = count_of(found), found["metadata"]["resourceVersion"]
        count = self._rng.choice([other for other in range(_HIGHEST) if other != live])
        original = self._original_after(key, fault, live, version, count, round_)
        if original is None:
            return False
        change = {"metadata": {"resourceVersion": version}, "spec": {count_field(key): count}}
        if fault is Fault.DEPLOY:
            self._fleet.api.patch(path(key), change, "helm")
        else:
            self._fleet.api.patch(path(key) + "/scale" * (kind_of(key) != "pools"), change, "kubectl")
        self._fleet.note(key, count=original)
        return True

    def _original_after(self, key, fault, live, version, count, round_):
        """None where that cannot be told from outside."""
        original = self._fleet.ledger[key].count
        if version == self._fleet.versions[key]:
            return count
        # Between the write that saves an original and the one that moves the count, nobody's change becomes the
        # original. Those are apart for a custom kind, and for any workload whose labels have been stripped.
        was_stripped = any(one.has(Fault.STRIPPED) for one in self._scenario.rounds[: round_ + 1])
        in_one_write = kind_of(key) != "shoals" and not was_stripped
        if fault is Fault.DEPLOY:
            return count if in_one_write else None
        if live == original:
            may_be_kept_there = any(is_fixed(due) and scaled(live, due) == live for due in self._scenario.dues_from(0))
            # Admission can leave a workload at its own count, with that count still saved.
            may_be_kept_there |= any(one.has(Fault.OVERRULED, Fault.WEBHOOK_DOWN) for one in self._scenario.rounds)
            return count if in_one_write and not may_be_kept_there else None
        fixed = {is_fixed(due) for due in self._scenario.dues_from(round_)}
        if count <= max(live, original) or fixed == {True}:
            return original
        return count if in_one_write and fixed == {False} else None

    def _move_ceiling(self, key, fault):
        if fault is not Fault.DEPLOY:
            return False
        ceiling = self._rng.randint(_HIGHEST, 2 * _HIGHEST)
        self._fleet.api.patch(path(key, AUTOSCALERS), {"spec": {"maxReplicas": ceiling}}, "helm")
        self._fleet.note(key, bounds=(self._fleet.ledger[key].bounds[0], ceiling))
        return True
