"""Installs conda-forge packages where there is no micromamba: conda_install.py PREFIX PLATFORM SPECS...

With --no-deps among the specifications, it installs only the packages that they name.
"""

import asyncio
import os
import sys

import rattler


async def install(prefix: str, platform: str, arguments: list[str]) -> None:
    specifications = [each for each in arguments if each != "--no-deps"]
    records = await rattler.solve(
        ["conda-forge"],
        [rattler.MatchSpec(each, strict=False) for each in specifications],
        platforms=[rattler.Platform(platform), rattler.Platform("noarch")],
        virtual_packages=rattler.VirtualPackage.detect(rattler.VirtualPackageOverrides.from_env()),
    )
    if specifications != arguments:
        names = {each.partition("=")[0] for each in specifications}
        records = [record for record in records if record.name.normalized in names]
    await rattler.install(records, prefix, platform=rattler.Platform(platform), show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(sys.argv[1], sys.argv[2], sys.argv[3:]))
    os._exit(0)  # rattler's threads sometimes abort an interpreter that is shutting down.
