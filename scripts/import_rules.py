"""An import-linter contract that lists what may be imported. Its own list what may not."""

import sys

from grimp import ImportGraph
from importlinter import Contract, ContractCheck, fields, output


class Allowed(Contract):
    """`source_modules` import only the standard library, each other and `allowed_modules`."""

    source_modules = fields.SetField(fields.StringField())
    allowed_modules = fields.SetField(fields.StringField(), default=set())

    def check(self, graph: ImportGraph, verbose: bool) -> ContractCheck:
        """Find the imports that break the rule."""
        sources = {*self.source_modules}
        for package in self.source_modules:
            sources |= graph.find_descendants(package)
        allowed = {*sources, *self.allowed_modules, *sys.stdlib_module_names}
        broken = [
            f"{source} imports {imported}"
            for source in sorted(sources)
            for imported in sorted(graph.find_modules_directly_imported_by(source) - allowed)
        ]
        return ContractCheck(kept=not broken, metadata={"broken": broken})

    def render_broken_contract(self, check: ContractCheck) -> None:
        """List them."""
        for line in check.metadata["broken"]:
            output.print_error(line)
