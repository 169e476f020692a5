"""Internal: a comparison as one HTML page that needs no script, font or network."""

from edge_cl.evaluation.report.page import render_report

__all__ = ["render_report"]
