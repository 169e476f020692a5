"""What a learner makes of the reader's samples, in plain values."""

from edge_cl.kinds.motion import read_motion
from edge_cl.kinds.row import LEFT_OUT, read_row
from edge_cl.types import Quantity


def plain(kind, sample):
    if kind == "motion":
        return read_motion(sample).tolist()
    if kind != "row" or isinstance(sample, list):
        return sample
    cells = {name: cell for name, cell in read_row(sample).items() if cell != LEFT_OUT}
    return {name: cell.number if isinstance(cell, Quantity) else cell for name, cell in cells.items()}
