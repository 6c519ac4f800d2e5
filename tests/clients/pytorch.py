# conda: python=3.13 pip pytorch=2.10.0=cuda129*
# pip: transformers diffusers pillow expecttest hypothesis scipy scikit-image
"""conda-forge's CUDA build of PyTorch, against its own CPU back end."""

import copy
import itertools
import unittest

import torch
from torch import nn
from torch.nn import functional
from torch.utils._pytree import tree_leaves, tree_map_only


def on_device(values, dtype=None):
    return tree_map_only(
        torch.Tensor, lambda each: each.to("cuda", dtype if each.is_floating_point() else None), values
    )


def assert_close(actual, expected, tolerance=1e-4):
    """Each within a share of its largest element."""
    for ours, theirs in zip(tree_leaves(actual), tree_leaves(expected), strict=True):
        size = max(theirs.abs().max().item(), 0.1)
        torch.testing.assert_close(ours.cpu().double(), theirs.double(), rtol=0, atol=tolerance * size)


def with_gradients(function, *inputs):
    """The results, and the gradients of a fixed sum of them for the inputs and any parameters."""
    inputs = [each.detach().requires_grad_() for each in inputs]
    results = tree_leaves(function(*inputs))
    total = sum(
        (each * torch.arange(each.numel()).cos().reshape(each.shape).to(each)).sum() for each in results
    )
    parameters = list(function.parameters()) if isinstance(function, nn.Module) else []
    return results, torch.autograd.grad(total, inputs + parameters)


def compare(function, *inputs, dtype=torch.float32, tolerance=1e-4):
    twin = copy.deepcopy(function).to("cuda", dtype) if isinstance(function, nn.Module) else function
    assert_close(
        with_gradients(twin, *on_device(inputs, dtype)), with_gradients(function, *inputs), tolerance
    )


def resnet():
    """With a photograph of a cat."""
    import skimage.data
    from transformers import ResNetForImageClassification

    image = torch.tensor(skimage.data.chelsea()[:, 75:375]).permute(2, 0, 1)[None] / 255
    image = functional.interpolate(image, 224, mode="bilinear", antialias=True).contiguous()
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    return ResNetForImageClassification.from_pretrained("microsoft/resnet-50"), (image - mean) / deviation


def gpt2():
    from transformers import AutoTokenizer, GPT2LMHeadModel

    tokenizer = AutoTokenizer.from_pretrained("openai-community/gpt2")
    prompt = tokenizer("The first thing to know about graphics cards is", return_tensors="pt")
    return GPT2LMHeadModel.from_pretrained("openai-community/gpt2"), prompt


def generate(model, prompt, count):
    return model.generate(
        **prompt.to(model.device), min_new_tokens=count, max_new_tokens=count, do_sample=False, pad_token_id=0
    )


class Seeded(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(1)


class Models(Seeded):
    @torch.no_grad()
    def test_resnet_classifies(self):
        model, image = resnet()
        expected = model(image).logits
        logits = model.cuda()(image.cuda()).logits
        assert_close(logits, expected)
        self.assertIn("cat", model.config.id2label[logits.argmax().item()])

    def test_gpt2_generates(self):
        model, prompt = gpt2()
        expected = generate(model, prompt, 12)
        self.assertEqual(generate(model.cuda(), prompt, 12).tolist(), expected.tolist())

    @torch.no_grad()
    def test_diffusion_denoises(self):
        from diffusers import AutoencoderKL, DDIMScheduler, UNet2DConditionModel

        unet = UNet2DConditionModel(
            sample_size=16,
            block_out_channels=(32, 64),
            layers_per_block=1,
            cross_attention_dim=32,
            down_block_types=("CrossAttnDownBlock2D", "DownBlock2D"),
            up_block_types=("UpBlock2D", "CrossAttnUpBlock2D"),
        )
        vae = AutoencoderKL(
            block_out_channels=(32, 64),
            down_block_types=("DownEncoderBlock2D",) * 2,
            up_block_types=("UpDecoderBlock2D",) * 2,
        )

        def paint(image, noise, text):
            scheduler = DDIMScheduler()
            scheduler.set_timesteps(3)
            latents = scheduler.add_noise(
                vae.encode(image).latent_dist.mode(), noise, scheduler.timesteps[:1]
            )
            for step in scheduler.timesteps:
                plain, guided = unet(latents.repeat(2, 1, 1, 1), step, text).sample.chunk(2)
                latents = scheduler.step(plain + 3 * (guided - plain), step, latents).prev_sample
            return vae.decode(latents).sample

        inputs = torch.rand(1, 3, 32, 32), torch.randn(1, 4, 16, 16), torch.randn(2, 7, 32)
        expected = paint(*inputs)
        unet.cuda(), vae.cuda()
        assert_close(paint(*on_device(inputs)), expected, 1e-3)


class Transformer(nn.Sequential):
    def __init__(self):
        layer = nn.TransformerEncoderLayer(
            32, 2, 64, dropout=0, activation="gelu", batch_first=True, norm_first=True
        )
        super().__init__(
            nn.Embedding(20, 32), layer, copy.deepcopy(layer), nn.Flatten(), nn.Linear(8 * 32, 4)
        )


def convolutional():
    return nn.Sequential(
        nn.Conv2d(3, 8, 3, padding=1),
        nn.BatchNorm2d(8),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(8, 16, 3, 2),
        nn.SiLU(),
        nn.AdaptiveAvgPool2d(2),
        nn.Flatten(),
        nn.Linear(64, 4),
    )


def losses_of(model, inputs, labels, narrow=None):
    optimiser = torch.optim.AdamW(model.parameters(), 0.005)
    scaler = torch.amp.GradScaler(init_scale=256, enabled=narrow == torch.float16)
    losses = []
    for _ in range(12):
        with torch.autocast("cuda", narrow, enabled=narrow is not None):
            loss = functional.cross_entropy(model(inputs), labels)
        optimiser.zero_grad()
        scaler.scale(loss).backward()
        scaler.step(optimiser)
        scaler.update()
        losses.append(loss.item())
    return torch.tensor(losses)


class Training(Seeded):
    def check(self, model, inputs):
        labels = torch.randint(4, (len(inputs),))
        expected = losses_of(copy.deepcopy(model), inputs, labels)
        self.assertLess(expected[-1], 0.7 * expected[0])
        for narrow, tolerance in (None, 1e-3), (torch.float16, 0.01), (torch.bfloat16, 0.03):
            with self.subTest(narrow):
                assert_close(
                    losses_of(copy.deepcopy(model).cuda(), inputs.cuda(), labels.cuda(), narrow),
                    expected,
                    tolerance,
                )

    def test_convolutional_network(self):
        self.check(convolutional(), torch.randn(16, 3, 16, 16))

    def test_transformer(self):
        self.check(Transformer(), torch.randint(20, (16, 8)))


class Layers(Seeded):
    def test_attention_of_each_back_end(self):
        kinds = nn.attention.SDPBackend
        for kind, dtype, tolerance in (
            (kinds.MATH, torch.float32, 1e-4),
            (kinds.EFFICIENT_ATTENTION, torch.float32, 1e-4),
            (kinds.EFFICIENT_ATTENTION, torch.float16, 1e-2),
            (kinds.FLASH_ATTENTION, torch.float16, 1e-2),
        ):

            def attend(*operands, kind=kind):
                with nn.attention.sdpa_kernel(kind if operands[0].is_cuda else kinds.MATH):
                    return functional.scaled_dot_product_attention(*operands, is_causal=True)

            with self.subTest(kind=kind, dtype=dtype):
                compare(attend, *torch.randn(3, 1, 2, 70, 32), dtype=dtype, tolerance=tolerance)

    def test_compile(self):
        model = nn.Sequential(
            nn.Linear(24, 40), nn.GELU(), nn.LayerNorm(40), nn.Linear(40, 10), nn.LogSoftmax(1)
        )
        x = torch.randn(33, 24)
        compiled = torch.compile(copy.deepcopy(model).cuda(), fullgraph=True)
        assert_close(with_gradients(compiled, x.cuda()), with_gradients(model, x))

    def test_convolutions(self):
        layers = [
            (nn.Conv1d(6, 8, 5, 2, 3, 2), (2, 6, 20)),
            (nn.Conv2d(12, 16, 3, 2, 1, groups=2), (3, 12, 9, 11)),
            (nn.Conv2d(8, 8, 3, groups=8), (2, 8, 9, 9)),
            (nn.ConvTranspose2d(8, 6, 4, 2, 1, 1), (2, 8, 5, 6)),
            (nn.Conv3d(5, 6, (2, 3, 3), padding=1), (2, 5, 4, 6, 5)),
        ]
        types = (torch.float32, 1e-4), (torch.float64, 1e-4), (torch.float16, 1e-2), (torch.bfloat16, 5e-2)
        for (layer, shape), (dtype, tolerance) in itertools.product(layers, types):
            with self.subTest(layer=layer, dtype=dtype):
                compare(layer, torch.randn(shape), dtype=dtype, tolerance=tolerance)
                if len(shape) == 4:
                    with torch.backends.cudnn.flags(enabled=True, benchmark=True):
                        compare(
                            layer,
                            torch.randn(shape).to(memory_format=torch.channels_last),
                            dtype=dtype,
                            tolerance=tolerance,
                        )

    def test_fused_convolution(self):
        x, w, z, bias = (
            torch.randn(2, 8, 6, 6),
            torch.randn(8, 8, 3, 3),
            torch.randn(2, 8, 6, 6),
            torch.randn(8),
        )
        fused = torch.cudnn_convolution_add_relu(
            *on_device((x, w, z)), 2, bias.cuda(), (1, 1), (1, 1), (1, 1), 1
        )
        assert_close(fused, (functional.conv2d(x, w, bias, padding=1) + 2 * z).relu())

    def test_recurrent_networks(self):
        class Ragged(nn.GRU):
            def forward(self, x):
                output, state = super().forward(nn.utils.rnn.pack_padded_sequence(x, [5, 3, 3]))
                return output.data, state

        for network in (
            nn.LSTM(6, 8, 2, bidirectional=True),
            nn.LSTM(6, 8, proj_size=4, batch_first=True),
            Ragged(6, 8, 2, bias=False),
            nn.RNN(6, 8),
        ):
            with self.subTest(network):
                compare(network, torch.randn(5, 3, 6))

    def test_ctc_loss(self):
        labels = torch.tensor([1, 2, 2, 3, 1], dtype=torch.int32)
        compare(lambda x: functional.ctc_loss(x.log_softmax(2), labels, [9, 9], [3, 2]), torch.randn(9, 2, 4))

    def test_random_numbers_have_their_moments(self):
        fresh = torch.empty(100_000, device="cuda")
        for values, mean, variance in (
            (torch.rand_like(fresh), 1 / 2, 1 / 12),
            (torch.randn_like(fresh), 0, 1),
            (fresh.clone().exponential_(2), 1 / 2, 1 / 4),
            (functional.dropout(torch.ones_like(fresh), 0.2), 1, 1 / 4),
            (torch.multinomial(torch.tensor([1.0, 3]).cuda(), len(fresh), True).float(), 3 / 4, 3 / 16),
        ):
            assert_close(torch.stack(torch.var_mean(values)), torch.tensor([variance, mean]), 0.02)
