"""Opening a home's journal. The rest of the code knows only the interfaces."""

from outfitter import upgrade
from outfitter.edit_file import EditFile
from outfitter.event_database import EventDatabase
from outfitter.home import Home
from outfitter.journal import EditLog, EventLog


def open_edits(home: Home) -> EditLog:
    upgrade.upgrade_home(home)
    return EditFile(home.edits)


def open_events(home: Home) -> EventLog:
    upgrade.upgrade_home(home)
    upgrade.upgrade_events(events := EventDatabase(home.journal))
    return events
