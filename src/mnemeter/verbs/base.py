"""What every group of verbs works with."""

from mnemeter.engine import Engine
from mnemeter.model.scope import View
from mnemeter.recall.cache import IndexCache


class Verbs:
    _engine: Engine
    _indexes: IndexCache
    _view: View
