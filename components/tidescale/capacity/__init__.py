"""What fits on a cluster's nodes. Pure: it works on a snapshot."""

from tidescale.capacity.answers import Answer, Demand, Verdict, fit, fit_plan
from tidescale.capacity.quantity import parse_quantity
from tidescale.capacity.snapshot import Snapshot
from tidescale.capacity.template import Template

__all__ = ["Answer", "Demand", "Snapshot", "Template", "Verdict", "fit", "fit_plan", "parse_quantity"]
