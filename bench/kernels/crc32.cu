// Each thread checks one record, through a table that its block of 256 copies to shared memory.
KERNEL crc32(INPUT(unsigned) records, INPUT(unsigned) remainders, OUTPUT(unsigned) sums, int words) {
  SHARED unsigned table[256];
  table[THREAD_X] = remainders[THREAD_X];
  BARRIER();
  int record = GLOBAL_X;
  unsigned sum = 0xffffffffu;
  for (int word = 0; word < words; ++word) {
    sum ^= records[record * words + word];
    for (int step = 0; step < 4; ++step) sum = table[sum & 255] ^ sum >> 8;
  }
  sums[record] = ~sum;
}
