"""The regions of a store's disk. docs/holepunch-design.md gives what is in each."""

JOURNAL = "journal"
STATE = "state"
KEYS = "keys"  # the key tree, and the PPRF key under it
TABLE = "table"  # the file key table
INODES = "inodes"
MAPS = "maps"  # what is in use, as of the last clean close
DATA = "data"  # files' contents and directories

COPY_OF = {KEYS: "keys-copy", TABLE: "table-copy"}
REGIONS = (JOURNAL, STATE, KEYS, TABLE, INODES, MAPS, DATA, *COPY_OF.values())

Place = tuple[str, int]
Blocks = dict[Place, bytes]

# An inode's number is GROUP times its group, plus its slot. A group's keys share a table block,
# which has room for all its slots but the last.
GROUP = 128
