"""A book of corrections over drawn plans, with no scans to plan from."""

import shlex
from itertools import count

from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.server.corrections.book import CorrectionBook
from comnsense_ros.server.corrections.features import features_of
from comnsense_ros.server.store.database import Store


class Corrected:
    def __init__(self, plan, scans=()):
        self.book, self._plans = CorrectionBook(Store(None)), count()
        self.redraw(plan, scans)

    def redraw(self, plan, scans=()):
        self.outcome = self.book.finish(Outcome(plan, scans), str(next(self._plans)), settle=True)
        return self

    def edit(self, *lines, level=0):
        for line in lines:
            action, *words = shlex.split(line)
            self.message = self.book.edit(action, words, level)
            self.outcome = self.book.corrected(self.book.draft())
        return self

    @property
    def ground(self):
        return self.outcome.plan.levels[0]

    @property
    def features(self):
        return {one.id: one for level in self.outcome.plan.levels for _, one in features_of(level)}

    @property
    def problems(self):
        return [one.problem for one in self.outcome.corrections]

    def __getitem__(self, id_):
        return self.features[id_]

    def area(self, id_):
        return round(self[id_].outline.area, 2)
