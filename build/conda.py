"""Install a program from conda-forge under target/, with no conda on the machine."""

import asyncio
from pathlib import Path

from toolchain import GLIBC, TARGET, step

# Libraries remember their prefix. This one names no build machine, and only root could fill it.
_PREFIX = "/opt/brake"


def install(name: str, version: str) -> Path:
    """Return the prefix that holds the program, built for our oldest glibc."""
    folder = TARGET / f"conda-{name}"
    spec = f"{name} =={version}"
    return step(
        f"Installing {name} {version} from conda-forge",
        folder,
        [spec, GLIBC],
        lambda: asyncio.run(_install(spec, folder)),
    )


async def _install(spec: str, folder: Path) -> None:
    import rattler

    cache = TARGET / "conda-cache"
    system = rattler.VirtualPackage.detect(
        rattler.VirtualPackageOverrides(libc=rattler.Override.string(GLIBC))
    )
    gateway = rattler.Gateway(cache / "index")
    records = await rattler.solve(["conda-forge"], [spec], gateway, virtual_packages=system)
    await rattler.install(
        records, folder, cache / "packages", show_progress=False, alternative_target_prefix=_PREFIX
    )
