from pathlib import Path

from setuptools import find_packages, setup

NAME = "sim_nodes"
SHARED = ["package.xml", "launch/*.py", "config/**/*.*", "include/*.h"]
# Community builds of the real rclpy, for x86-64 Linux. Never install them over a sourced ROS.
ROS = ["ros-jazzy-rclpy", "ros-jazzy-rmw-fastrtps-cpp", "ros-jazzy-common-interfaces"]

setup(
    name=NAME,
    version="0.4.0",
    description="A planetary rover on soft soil, a 1 kHz haptic bridge and a rigid pendulum.",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={
        NAME: ["py.typed", "soil/*.yaml", "console/driving.js", "studies/reports/templates/*"]
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        # `ros2 run` looks in lib/, and pip puts entry points in bin/.
        (f"lib/{NAME}", sorted(map(str, Path("scripts").iterdir()))),
        *(
            (str(Path("share", NAME, path.parent)), [str(path)])
            for pattern in SHARED
            for path in sorted(Path().glob(pattern))
        ),
    ],
    # docs/architecture.md lists the ties that the upper bounds protect.
    install_requires=[
        "astronomy-engine>=2.1",
        "beautifulsoup4>=4.10",
        "click>=8.1",
        "embreex>=4.4,<5; platform_machine != 'aarch64'",  # which has no build
        "jinja2>=3.1",
        "laspy[lazrs]>=2.5",
        "manifold3d>=3.1",
        "matplotlib>=3.7",
        "mujoco>=3.4,<4.3",
        "pillow",
        "numba>=0.60,<0.69",
        "numpy>=1.26",
        "pycollada>=0.8",
        "pvl>=1.3",
        "pydantic>=2.8",
        "pypcd4>=1.1",
        "pyserial>=3.5",
        "python-dateutil>=2.8",
        "rasterio>=1.3",
        "rosbags>=0.11",
        "ruamel.yaml>=0.17",
        "scipy>=1.11",
        "tqdm>=4.60",
        "transforms3d>=0.4.2",
        "trimesh>=4.6",
        "typing-extensions>=4.6",
        "xacro>=2.0,<2.3",
    ],
    extras_require={
        "ros": ROS,
        "console": ["viser>=1.1,<1.2"],
        "learning": ["gymnasium>=1.1"],
        "sweep": ["dask[distributed]"],
        # launch_testing has a plugin that newer pytests refuse.
        "test": ["pytest<9", "hypothesis"],
    },
    entry_points={"console_scripts": ["sim-nodes = sim_nodes.cli:main"]},
)
