"""The process that `speed` weighs: it loads an index and serves the requests on its input."""

import json
import re
import sys
from pathlib import Path

from langchain_octopus import OctopusIndex, OctopusToolSelector


def main():
    selector = OctopusToolSelector(OctopusIndex.load(sys.argv[1]))
    for request in json.load(sys.stdin):
        selector.active_tools(selector.invoke({"messages": [("user", request)]}))
    # Linux only. `getrusage` would report the parent's peak, which survives exec.
    peak = re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())[1]
    print(json.dumps({"peak_mb": int(peak) * 1024 / 1e6, "torch_loaded": "torch" in sys.modules}))


if __name__ == "__main__":
    main()
