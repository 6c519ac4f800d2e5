# apt: hashcat
"""The system's hashcat passes its self-test, and recovers words that are hashed here."""

import hashlib
import os
import subprocess
import tempfile
import unittest
from base64 import b64encode
from pathlib import Path

WORDS = [f"{first}{second}" for first in ("warp", "lane", "grid", "block") for second in range(50)]

# hashcat compiles its kernels with the NVRTC that the loader finds.
HASHCAT = ["env", "LD_LIBRARY_PATH={0}/lib64:{0}/lib".format(os.environ["TEST_TOOLKIT"]), "hashcat"]


@unittest.skipIf("interpreter" in os.environ.get("ANYWARP_DEVICE", ""), "too slow to interpret")
class Hashcat(unittest.TestCase):
    def recovers(self, words_by_hash: dict[str, str], *options: str) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / "hashes").write_text("\n".join(words_by_hash))
        (folder / "words").write_text("\n".join(WORDS))
        # Without OpenCL, the only device is ours. A failed self-test ends the run.
        command = [*HASHCAT, "--backend-ignore-opencl", "--potfile-disable", "--outfile=found", "hashes"]
        result = subprocess.run([*command, *options], cwd=folder, input="", capture_output=True, text=True)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        self.assertIn("Finished self-test", result.stdout)
        self.assertIn(": Cracked", result.stdout, result.stderr)  # A failed autotune also exits with 0.
        found = dict(line.rsplit(":", 1) for line in (folder / "found").read_text().splitlines())
        self.assertEqual(found, words_by_hash)

    def test_md5_by_mask(self) -> None:
        hashes = {hashlib.md5(word.encode()).hexdigest(): word for word in ("warp", "lane", "zzzz")}
        self.recovers(hashes, "--hash-type=0", "--attack-mode=3", "--optimized-kernel-enable", "?l?l?l?l")

    def test_sha512_by_word_list(self) -> None:
        hashes = {hashlib.sha512(word.encode()).hexdigest(): word for word in ("grid7", "block49")}
        self.recovers(hashes, "--hash-type=1700", "words")

    def test_pbkdf2_by_word_list(self) -> None:
        key = hashlib.pbkdf2_hmac("sha256", b"lane31", b"pepper", 1000)
        line = f"sha256:1000:{b64encode(b'pepper').decode()}:{b64encode(key).decode()}"
        self.recovers({line: "lane31"}, "--hash-type=10900", "words")
