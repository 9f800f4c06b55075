"""The check of the view that an adapter is given."""

from mnemeter.api.memory import Memory
from mnemeter.model.errors import InvalidInput


def require_memory(view: object) -> Memory:
    if not isinstance(view, Memory):
        raise InvalidInput(
            f"Expected a Memory or one of its scopes, not {type(view).__name__}. Async code passes one too."
        )
    return view
