"""A process that opens an index, searches once and prints the CPU time that it has used."""

import sys
import time
from pathlib import Path

from benchmarks.peers.engines import ENGINES

if __name__ == "__main__":
    engine, catalog, folder, query = sys.argv[1:]
    ENGINES[engine].open(Path(catalog), Path(folder))(query)
    print(time.process_time(), flush=True)
