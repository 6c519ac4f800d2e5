#version 460
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = 256) in;
layout(binding = 0) restrict readonly buffer Messages { uvec4 messages[]; };
layout(binding = 1) restrict writeonly buffer Digests { uint digests[]; };
layout(push_constant) uniform Arguments { uint count; };

uint rotate_left(uint value, uint bits) { return value << bits | value >> (32 - bits); }

void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i >= count) return;
  uvec4 m = messages[i];
  uint words[16] = {m.x, m.y, m.z, m.w, 0x80000000u, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 128};
  uint a = 0x67452301u, b = 0xefcdab89u, c = 0x98badcfeu, d = 0x10325476u, e = 0xc3d2e1f0u;
  [[unroll]] for (uint t = 0; t < 80; ++t) {
    if (t >= 16) {
      words[t & 15] =
          rotate_left(words[(t - 3) & 15] ^ words[(t - 8) & 15] ^ words[(t - 14) & 15] ^ words[t & 15], 1);
    }
    uint mixed = t < 20   ? (d ^ (b & (c ^ d))) + 0x5a827999u
                 : t < 40 ? (b ^ c ^ d) + 0x6ed9eba1u
                 : t < 60 ? ((b & c) | (d & (b | c))) + 0x8f1bbcdcu
                          : (b ^ c ^ d) + 0xca62c1d6u;
    uint next = rotate_left(a, 5) + mixed + e + words[t & 15];
    e = d;
    d = c;
    c = rotate_left(b, 30);
    b = a;
    a = next;
  }
  digests[5 * i] = a + 0x67452301u;
  digests[5 * i + 1] = b + 0xefcdab89u;
  digests[5 * i + 2] = c + 0x98badcfeu;
  digests[5 * i + 3] = d + 0x10325476u;
  digests[5 * i + 4] = e + 0xc3d2e1f0u;
}
