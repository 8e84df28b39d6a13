import numpy as np

from regress.tables import open_table
from regress.tables.choice import Roles
from regress.tables.roles import prepare
from regress.tables.sources import blocks
from regress.tables.table import Reading


def load(path, roles=None, **reading):
    """The fitted columns by name, the target last, and the dataset."""
    with open_table(path, Reading(**reading)) as opened:
        dataset = prepare(opened, roles or Roles(), lambda jobs: [job() for job in jobs])
        values = np.vstack([np.column_stack([block.X, block.y]) for block in blocks(dataset)])
    names = [*dataset.design.names, dataset.design.target.name]
    return dict(zip(names, values.T.tolist(), strict=True)), dataset
