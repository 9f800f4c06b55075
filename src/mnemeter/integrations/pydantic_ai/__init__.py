"""mnemeter as a capability of a Pydantic AI agent."""

from typing import TYPE_CHECKING

from mnemeter.integrations.extras import lazily

__all__ = ["MnemeterCapability"]

if TYPE_CHECKING:
    from mnemeter.integrations.pydantic_ai.capability import MnemeterCapability
else:
    __getattr__ = lazily(__name__, MnemeterCapability=("capability", "pydantic_ai", "pydantic-ai"))
