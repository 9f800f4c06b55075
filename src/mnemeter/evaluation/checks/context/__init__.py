"""What a driver of `mnemeter check context` needs."""

from mnemeter.evaluation.checks.context.driver import Driver, GatewayDriver, Scope, Update
from mnemeter.evaluation.checks.context.rig import Proposal, Rig

__all__ = ["Driver", "GatewayDriver", "Proposal", "Rig", "Scope", "Update"]
