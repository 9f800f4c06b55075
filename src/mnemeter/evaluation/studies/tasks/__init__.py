"""Does memory make an agent's answers better?"""

from mnemeter.evaluation.studies.tasks.agents import Agent, resolve_agent
from mnemeter.evaluation.studies.tasks.attempts import Outcomes, Settings, run_tasks
from mnemeter.evaluation.studies.tasks.graders import Grader, resolve_grader
from mnemeter.evaluation.studies.tasks.journal import Journal
from mnemeter.evaluation.studies.tasks.task_report import describe_tasks

__all__ = [
    "Agent",
    "Grader",
    "Journal",
    "Outcomes",
    "Settings",
    "describe_tasks",
    "resolve_agent",
    "resolve_grader",
    "run_tasks",
]
