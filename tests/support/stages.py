"""Run stages by name."""

from zamler.stages.pipeline import run_stages
from zamler.stages.registry import get_stages


def run_steps(steps, *arguments, **keywords):
    """Call `run_stages` with the stages that `steps` names, each with its options."""
    run_stages([get_stages()[name](**options) for name, options in steps.items()], *arguments, **keywords)
