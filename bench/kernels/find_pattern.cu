// How many letters of a pattern match at each place in a text. Each thread stops at its first mismatch.
KERNEL find_pattern(INPUT(unsigned char) text, INPUT(unsigned char) pattern, OUTPUT(unsigned char) matched,
                    int length, int places) {
  int place = GLOBAL_X;
  if (place >= places) return;
  int same = 0;
  while (same < length && text[place + same] == pattern[same]) ++same;
  matched[place] = same;
}
