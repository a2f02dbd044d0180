"""A small study of made-up points, with a model and a stage, so that it has every kind of fit."""

from dataclasses import replace

import numpy as np

from ood_core.rows.outputs import Head, Outputs
from ood_core.rows.roles import Role, digest_rows
from ood_core.rows.sets import RowSet, SetInfo, SetKind
from ood_core.workflows.build.building import Plan, build_study

CENTRES = 3 * np.eye(3, 6)
IN_ROLES = np.repeat(list(Role)[:4], [40, 40, 40, 100]).astype(np.int8)
OOD_ROLES = np.repeat([Role.WEIGHTS, Role.CHOICES, Role.TEST], [30, 30, 60]).astype(np.int8)


class Linear:
    head = Head(CENTRES, np.zeros(3))

    def outputs(self, inputs):
        stages = (np.tanh(inputs),)
        return Outputs(
            inputs, self.head(inputs), stages=stages, head=self.head, model=self, inputs=inputs
        )

    def nudged_logits(self, inputs, step, temperature):
        return self.head(inputs + step * np.sign(CENTRES[self.head(inputs).argmax(axis=1)]))

    def attacked(self, inputs, labels, step):
        return inputs - step * np.sign(CENTRES[labels])


def made_study(folder, shifts, changed=None, only=None, split=True, **more):
    """`shifts` moves each OOD set off the classes, and `more` goes to the plan.

    The rows of the role `changed`, in the set `only` if that is given, are replaced by others.
    """
    random = np.random.default_rng(0)

    def rows(name, kind, roles, shift):
        labels = np.arange(len(roles)) % 3
        points = CENTRES[labels] + random.normal(shift, 1, (len(roles), 6))
        if only in (None, name) and name != "train":
            points[roles == changed] = 7 - 3 * points[roles == changed]
        outputs = Linear().outputs(points)
        if name == "train":
            outputs = replace(outputs, labels=labels)
        info = SetInfo(name=name, title=name, kind=kind)
        return RowSet(info, outputs, digest_rows(points), roles=roles)

    train, inside = (rows(name, SetKind.IN, IN_ROLES, 0) for name in ("train", "in"))
    roles = OOD_ROLES if split else np.full_like(OOD_ROLES, Role.TEST)
    oods = [rows(name, SetKind.OOD, roles, shift) for name, shift in shifts.items()]
    return build_study(Plan(folder.name, "Made", "abc", train, [inside, *oods], **more), folder)
