"""Every node, with the console open in Chromium: real time, CPU and memory over 20 minutes."""

import shutil
import time

import psutil
from playwright.sync_api import sync_playwright
from system import running, simulated_time

from sim_nodes.ros.common.client import Client

MINUTES, PORT = 20, 8971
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


def measure(client: Client, processes: list[psutil.Process]) -> None:
    def marks() -> tuple[float, float, float]:
        simulated = simulated_time(client)
        return time.monotonic(), simulated, sum(sum(p.cpu_times()[:2]) for p in processes)

    client.spin(1.0)
    for minute in range(1, MINUTES + 1):
        before = marks()
        while time.monotonic() < before[0] + 60:
            client.drive((0.1, 0, 0.01))
            client.spin(0.1)
        real, simulated, cpu = (b - a for a, b in zip(before, marks(), strict=True))
        memory = [round(p.memory_info().rss / 1e6) for p in processes]
        print(
            f"{minute:2} min: {simulated / real:.3f} of real time, "
            f"{cpu / real:.2f} cores, MB {memory}"
        )


with running(NODES) as (nodes, observer), sync_playwright() as driver:
    flags = [*QUIET.split(), "--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
    browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
    page = browser.new_page(viewport={"width": 700, "height": 300})
    page.add_init_script(SLOW_FRAMES)
    page.goto(f"http://127.0.0.1:{PORT}")
    page.get_by_role("button", name="Stop").wait_for(state="attached", timeout=120_000)
    processes = [psutil.Process(process.pid) for process in nodes.processes.values()]
    print("Memory is of", *nodes.processes, "and the servo")
    measure(observer, processes + psutil.Process(nodes.processes["haptic_bridge"].pid).children())
    print(
        "Still connected:",
        any(c.status == "ESTABLISHED" for c in processes[-1].net_connections("tcp")),
    )
    browser.close()
