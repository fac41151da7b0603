"""Gathers two tables from the files of this folder.

`TRANSLATIONS` has the calls whose spelling in Python does not follow from Sconce's by rule, by Sconce's name. A method
gets its receiver first. `REFERENCES` has, for each departure, the calls that replace PyTorch's in the cases that name it.
"""

import importlib
import pkgutil

TRANSLATIONS, REFERENCES = {}, {}
for found in pkgutil.iter_modules(__path__):
    module = importlib.import_module(f"{__name__}.{found.name}")
    for name, table in (("TRANSLATIONS", TRANSLATIONS), ("REFERENCES", REFERENCES)):
        entries = vars(module).get(name, {})
        assert not table.keys() & entries.keys(), f"{found.name} repeats {table.keys() & entries.keys()}"
        table.update(entries)
