"""mnemeter as a session of the OpenAI Agents SDK."""

from typing import TYPE_CHECKING

from mnemeter.integrations.extras import lazily

__all__ = ["MnemeterSession"]

if TYPE_CHECKING:
    from mnemeter.integrations.openai_agents.session import MnemeterSession
else:
    __getattr__ = lazily(__name__, MnemeterSession=("session", "agents", "openai-agents"))
