import sys
from importlib import import_module

import pytest


@pytest.mark.parametrize(
    ("package", "name", "library", "extra"),
    [
        ("langchain", "MnemeterMiddleware", "langchain", "langchain"),
        ("langchain", "MnemeterStore", "langgraph", "langgraph"),
        ("openai_agents", "MnemeterSession", "agents", "openai-agents"),
        ("pydantic_ai", "MnemeterCapability", "pydantic_ai", "pydantic-ai"),
    ],
)
def test_a_missing_extra_is_named_when_its_adapter_is_asked_for(monkeypatch, package, name, library, extra):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ModuleNotFoundError, match=rf"pip install 'mnemeter\[{extra}\]'"):
        getattr(import_module(f"mnemeter.integrations.{package}"), name)
