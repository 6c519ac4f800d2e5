#version 460

layout(local_size_x = 128) in;
layout(binding = 0) restrict readonly buffer Prices { float prices[]; };
layout(binding = 1) restrict readonly buffer Strikes { float strikes[]; };
layout(binding = 2) restrict readonly buffer Years { float years[]; };
layout(binding = 3) restrict writeonly buffer Calls { float calls[]; };
layout(binding = 4) restrict writeonly buffer Puts { float puts[]; };
layout(push_constant) uniform Arguments { float rate; float volatility; uint count; };

float normal_distribution(float d) {
  float t = 1.0 / (1.0 + 0.2316419 * abs(d));
  float series =
      t * (0.31938153 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))));
  float tail = 0.39894228 * exp(-0.5 * d * d) * series;
  return d > 0.0 ? 1.0 - tail : tail;
}

void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i >= count) return;
  float price = prices[i], strike = strikes[i], term = years[i];
  float spread = volatility * sqrt(term);
  float d = (log(price / strike) + (rate + 0.5 * volatility * volatility) * term) / spread;
  float discounted = strike * exp(-rate * term);
  float call = price * normal_distribution(d) - discounted * normal_distribution(d - spread);
  calls[i] = call;
  puts[i] = call - price + discounted;
}
