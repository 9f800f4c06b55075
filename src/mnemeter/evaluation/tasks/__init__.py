"""Does memory make an agent's answers better?"""

from mnemeter.evaluation.tasks.agents import Agent, resolve_agent
from mnemeter.evaluation.tasks.graders import Grader, resolve_grader
from mnemeter.evaluation.tasks.report import describe_tasks
from mnemeter.evaluation.tasks.runner import Outcomes, Settings, run_tasks

__all__ = [
    "Agent",
    "Grader",
    "Outcomes",
    "Settings",
    "describe_tasks",
    "resolve_agent",
    "resolve_grader",
    "run_tasks",
]
