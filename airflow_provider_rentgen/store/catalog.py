"""Names and descriptions of datasets and jobs. One catalog serves one question, and remembers what it has read."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable

import msgspec

from airflow_provider_rentgen.errors import NotFoundError
from airflow_provider_rentgen.events import naming
from airflow_provider_rentgen.events.facets import KINDS, Facet
from airflow_provider_rentgen.events.model import Job, dataset_id
from airflow_provider_rentgen.events.values import MAX_NAME_LENGTH
from airflow_provider_rentgen.store.database import Database, Row, id_array, queries

MAX_SUGGESTIONS = 8

_DECODERS = {name: msgspec.json.Decoder(kind) for name, kind in KINDS.items()}


class KnownDataset(msgspec.Struct, frozen=True, eq=False):
    """A dataset with all of its names. The first is the one to show: a table's name rather than its path."""

    ids: tuple[int, ...]
    names: tuple[tuple[str, str], ...]
    full_name: str

    @property
    def id(self) -> int:
        return self.ids[0]

    @property
    def namespace(self) -> str:
        return self.names[0][0]

    @property
    def name(self) -> str:
        return self.names[0][1]


class Catalog:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._datasets: dict[int, KnownDataset] = {}
        self._jobs: dict[int, Job] = {}
        self._facets: dict[int, Facet] = {}

    def datasets(self, ids: Iterable[int]) -> dict[int, KnownDataset]:
        """All the ids of one dataset give the same object. Unknown ids are left out."""
        wanted = set(ids)
        groups: dict[int, list[tuple[bool, str, str, int]]] = {}
        for asked, found, namespace, name in self._missing("datasets_with_aliases", wanted, self._datasets):
            groups.setdefault(asked, []).append((naming.is_path(namespace), namespace, name, found))
        for asked, members in groups.items():
            if asked not in self._datasets:
                members.sort()
                names = tuple((namespace, name) for _, namespace, name, _ in members)
                dataset = KnownDataset(tuple(member[3] for member in members), names, naming.full_name(*names[0]))
                self._datasets.update(dict.fromkeys(dataset.ids, dataset))
        return {asked: self._datasets[asked] for asked in wanted if asked in self._datasets}

    def jobs(self, ids: Iterable[int]) -> dict[int, Job]:
        wanted = set(ids)
        self._jobs.update((row[0], Job(*row)) for row in self._missing("jobs", wanted, self._jobs))
        return {asked: self._jobs[asked] for asked in wanted if asked in self._jobs}

    def facets(self, ids: Iterable[int]) -> dict[int, Facet]:
        wanted = set(ids)
        for facet_id, kind, body in self._missing("facets", wanted, self._facets):
            self._facets[facet_id] = _DECODERS[kind].decode(body)
        return {asked: self._facets[asked] for asked in wanted if asked in self._facets}

    def current_facets(self, owner_ids: Iterable[int]) -> dict[int, list[Facet]]:
        """The newest facet of each kind, for each job or dataset id that has any."""
        rows = self.database.rows(queries("catalog")["current_facets"], ids=id_array(owner_ids))
        facets = self.facets(facet_id for _, facet_id in rows)
        found: dict[int, list[Facet]] = {}
        for owner_id, facet_id in rows:
            if facet_id in facets:
                found.setdefault(owner_id, []).append(facets[facet_id])
        return found

    def find_dataset(self, text: str) -> KnownDataset:
        """By NAMESPACE/NAME, an asset's URI, an alias, or an ending that only one dataset has."""
        typed = text.strip()
        if not typed or len(typed) > 2 * MAX_NAME_LENGTH:
            raise NotFoundError("Name a dataset, such as raw.orders.")
        found = self._by_full_name(typed) or self._by_ending(typed)
        if len(found) == 1:
            return found[0]
        names = sorted(dataset.full_name for dataset in found)
        if names:
            more = f" and {len(names) - MAX_SUGGESTIONS:,} more" if len(names) > MAX_SUGGESTIONS else ""
            listed = ", ".join(names[:MAX_SUGGESTIONS])
            raise NotFoundError(f"{typed!r} could be {listed}{more}. Give more of the name.", names[:MAX_SUGGESTIONS])
        close = self._close_matches(typed)
        advice = f"Did you mean {', '.join(close)}?" if close else "Check the name, and that its events were ingested."
        raise NotFoundError(f"No dataset is called {typed[:200]!r}. {advice}", close)

    def _by_full_name(self, typed: str) -> list[KnownDataset]:
        # Both a namespace and a name may hold slashes, so any slash may be the one between them.
        cuts = [match.start() for match in re.finditer("/", typed)][:32]
        readings = [naming.normalise(typed[:cut], typed[cut + skip :]) for cut in cuts for skip in (1, 0)]
        if "/" in typed:
            readings.append(naming.from_uri(typed))
        return self._distinct(dataset_id(*reading) for reading in readings)

    def _by_ending(self, typed: str) -> list[KnownDataset]:
        ending = typed.replace('"', "").replace("`", "").rstrip("/") or typed
        last_part = ending.rpartition("/")[2]
        rows = self.database.rows(queries("catalog")["datasets_by_ending"], ending=last_part or "/")
        # The case as typed decides between names that differ only in it.
        for flags in (0, re.IGNORECASE):
            pattern = re.compile(rf"(?:^|[./]){re.escape(ending.lstrip('/'))}$", flags)
            if ids := [found for found, namespace, name in rows if pattern.search(naming.full_name(namespace, name))]:
                return self._distinct(ids)
        return []

    def _close_matches(self, typed: str) -> list[str]:
        wanted = typed.lower()[-200:]
        word = re.split(r"[./]", wanted.rstrip("/"))[-1]
        scores = {}
        for namespace, name in self.database.rows(queries("catalog")["names_to_suggest"], start=word[:3], end=word[-3:]):
            full = naming.full_name(namespace, name)
            endings = [(full.lower()[-len(wanted) - 1 :], wanted), (re.split(r"[./]", name.lower())[-1][:200], word)]
            ratios = [difflib.SequenceMatcher(None, ending, asked).ratio() for ending, asked in endings]
            if max(ratios) > 0.7 or (len(word) > 2 and word in name.lower()):
                scores[full] = sum(ratios)
        return sorted(scores, key=lambda name: (-scores[name], name))[:MAX_SUGGESTIONS]

    def _distinct(self, ids: Iterable[int]) -> list[KnownDataset]:
        return list({dataset.id: dataset for dataset in self.datasets(ids).values()}.values())

    def _missing(self, query: str, wanted: set[int], known: Iterable[int]) -> list[Row]:
        missing = wanted.difference(known)
        return self.database.rows(queries("catalog")[query], ids=id_array(missing)) if missing else []
