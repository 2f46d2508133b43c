"""Everything that has been found out about a source, for the modules that write the chart."""

from typing import NamedTuple

from crdscaffold.importer import fits, identity
from crdscaffold.importer.facts import Facts
from crdscaffold.importer.fits import Fits
from crdscaffold.importer.identity import Identity, Settled
from crdscaffold.importer.images import Images
from crdscaffold.importer.naming import Naming
from crdscaffold.importer.ports import Ports
from crdscaffold.importer.references import References
from crdscaffold.importer.switches import Switches


class Context(NamedTuple):
    facts: Facts
    fits: Fits
    identity: Identity
    naming: Naming
    references: References
    switches: Switches
    ports: Ports


def of(facts: Facts, chart: str, settled: Settled) -> Context:
    fitting = fits.find(facts)
    kept = identity.find(facts, fitting, settled)
    naming = Naming(facts, chart, kept.suffixes)
    references = References(facts, naming, Images(facts, naming), kept.overruled_labels)
    switches = Switches(facts, references, fitting.carried)
    return Context(facts, fitting, kept, naming, references, switches, Ports(facts, references))
