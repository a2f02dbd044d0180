"""How much a visitor may bring. The command line takes more."""

from ood_core.inputs.options import Limits

FILE_MB = 500
TABLE_LIMITS = Limits(
    rows=1_000_000, features=4_096, classes=2_000, values=100_000_000, bytes=10**9
)
MOST_OOD_SETS = 12
MOST_STUDIES = 10  # at once, for each visitor

# On a shared server:
KEPT_DAYS = 7  # after a browser's last visit
BROWSER_BYTES = 3 * 10**9  # on disk, for each browser
SERVER_BYTES = 20 * 10**9  # for all of them together

UNPACKED_BYTES = 2 * 10**9  # of a zipped study, on disk and again in memory
MOST_ZIP_ENTRIES = 1_000
MANIFEST_BYTES = 5 * 10**6

PICTURE_MB = 30
PICTURE_MEGAPIXELS = 80
