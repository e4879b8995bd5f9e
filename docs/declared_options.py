"""Let the API reference show what is only declared on import: options, and lazy exports."""

import griffe


class DeclaredOptions(griffe.Extension):
    """Griffe reads the source, where `takes` has left a placeholder and there is no `__all__`."""

    def on_instance(self, *, obj, **_):
        """Take the docstring, or a package's public names, from the imported object."""
        if obj.is_module and obj.filepath.name == "__init__.py":
            obj.exports = getattr(griffe.dynamic_import(obj.path), "__all__", None)
        elif obj.docstring and "{options}" in obj.docstring.value and obj.name != "takes":
            obj.docstring.value = griffe.dynamic_import(obj.path).__doc__
