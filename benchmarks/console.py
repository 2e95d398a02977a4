"""Every node and the console: memory and CPU at rest, and then through a soak in Chromium.

Its one argument is the soak's length in minutes, 30 unless given.
"""

import shutil
import sys
import time
from typing import Any

import psutil
from playwright.sync_api import sync_playwright
from system import running, simulated_time

from sim_nodes.ros.common.client import RosClient

MINUTES, PORT = int(sys.argv[1]) if sys.argv[1:] else 30, 8971
NODES = {
    "rover": {"rock_density": 0},
    "navigator": {},
    "pendulum": {"on_rover": True},
    "haptic_bridge": {},
    "teleop": {"delay": 4},
    "console": {"http_port": PORT, "shadows": False},
}
QUIET = "--disable-background-networking --disable-component-update --disable-sync --disable-quic"
# The browser's own cost is left aside: it gets every message, but draws once in five seconds.
SLOW_FRAMES = (
    "window.requestAnimationFrame = draw => setTimeout(() => draw(performance.now()), 5000)"
)


def measure(
    label: str,
    client: RosClient,
    processes: dict[str, psutil.Process],
    seconds: float,
    speed: float,
) -> None:
    """Resident memory counts a shared library in each process; proportional memory, once in all."""

    def marks() -> list[float]:
        cpu = (sum(process.cpu_times()[:2]) for process in processes.values())
        return [time.monotonic(), simulated_time(client), *cpu]

    client.spin(0.5)
    before = marks()
    while time.monotonic() < before[0] + seconds:
        if speed:
            client.drive((speed, 0, 0.01))
        client.spin(0.1)
    real, simulated, *cpu = (b - a for a, b in zip(before, marks(), strict=True))
    memory = [process.memory_full_info() for process in processes.values()]
    print(
        f"{label}: {simulated / real:.3f} of real time; {sum(cpu) / real:.2f} cores "
        f"{[round(each / real, 2) for each in cpu]}; "
        f"{sum(each.pss for each in memory) / 1e6:.0f} MB proportional, "
        f"{sum(each.rss for each in memory) / 1e6:.0f} MB resident "
        f"{[round(each.rss / 1e6) for each in memory]}",
        flush=True,
    )


def open_tab(browser: Any) -> Any:
    page = browser.new_page(viewport={"width": 900, "height": 300})
    page.add_init_script(SLOW_FRAMES)
    page.goto(f"http://127.0.0.1:{PORT}")
    page.get_by_role("button", name="Stop").wait_for(state="attached", timeout=120_000)
    return page


def soak(client: RosClient, processes: dict[str, psutil.Process]) -> None:
    """Two tabs are open, and each minute the older gives way to a new one."""
    with sync_playwright() as driver:
        flags = [*QUIET.split(), "--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        tabs, start = [open_tab(browser), open_tab(browser)], time.monotonic()
        for minute in range(1, MINUTES + 1):
            tabs.pop(0).close()
            tabs.append(open_tab(browser))
            left = max(start + 60 * minute - time.monotonic(), 5)
            measure(f"{minute:2} min", client, processes, left, 0.1)
        print("The page says:", tabs[-1].locator("#status").inner_text().splitlines()[0])
        browser.close()


with running(NODES) as (nodes, observer):
    family = {name: psutil.Process(process.pid) for name, process in nodes.processes.items()}
    (family["servo"],) = family["haptic_bridge"].children()
    print("The lists are of", *family)
    observer.spin(10)
    measure("At rest", observer, family, 20, 0)
    if MINUTES:
        soak(observer, family)
    print("Alive:", *(name for name, process in nodes.processes.items() if process.poll() is None))
