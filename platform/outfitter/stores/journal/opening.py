"""Opening a home's journal. The rest of the code knows only the interfaces."""

from outfitter.home import Home
from outfitter.stores.journal import upgrade
from outfitter.stores.journal.edit_file import EditFile
from outfitter.stores.journal.event_database import EventDatabase
from outfitter.stores.journal.interface import EditLog, EventLog


def open_edits(home: Home) -> EditLog:
    upgrade.upgrade_home(home)
    return EditFile(home.edits)


def open_definitions(home: Home) -> EditLog:
    """Of placements and experiments."""
    upgrade.upgrade_home(home)
    if not home.definitions.exists():
        home.definitions.touch()
    return EditFile(home.definitions)


def open_events(home: Home) -> EventLog:
    upgrade.upgrade_home(home)
    upgrade.upgrade_events(events := EventDatabase(home.journal))
    return events
