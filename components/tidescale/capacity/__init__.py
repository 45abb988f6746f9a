"""What fits on a cluster's nodes."""

from tidescale.capacity.model.answers import Answer, Demand, Verdict, fit, fit_plan
from tidescale.capacity.model.snapshot import Snapshot
from tidescale.capacity.model.template import Template
from tidescale.plan.quantity import parse_quantity

__all__ = ["Answer", "Demand", "Snapshot", "Template", "Verdict", "fit", "fit_plan", "parse_quantity"]
