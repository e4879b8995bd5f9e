"""Let the API reference show the options that `takes` writes into a docstring on import."""

import griffe


class DeclaredOptions(griffe.Extension):
    """Griffe reads the source, in which such a docstring has only a placeholder."""

    def on_instance(self, *, obj, **_):
        """Take the docstring from the imported object."""
        if obj.docstring and "{options}" in obj.docstring.value and obj.name != "takes":
            obj.docstring.value = griffe.dynamic_import(obj.path).__doc__
