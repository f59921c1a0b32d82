import numpy as np
from numpy.lib.stride_tricks import as_strided

from opgen.dtypes import DTYPES
from opgen.runtime.gemm.problem import View, describe
from tests.support.matmuls import any_view, broadcasting_to, matmul_shapes


def view_of(array):
    strides = tuple(stride // array.itemsize for stride in array.strides)
    return View(DTYPES[array.dtype.name], array.shape, strides)


def dense(*shape):
    return view_of(np.empty(shape))


def test_the_strides_of_a_problem_spell_out_the_same_product():
    random, checked = np.random.default_rng(0), 0
    for _ in range(400):
        *shapes, shape = matmul_shapes(random, 6)
        shapes += [shape, broadcasting_to(shape, random)]
        arrays = [any_view(random.integers(9, size=each), random) for each in shapes]
        a, b, out, c = map(view_of, arrays)
        problem = describe(a, b, out, [c])
        if len(problem.a.batch_strides) > 1:
            continue  # A problem keeps only the product of the axes' sizes.
        m, n, k = problem[:3]
        matrices = (problem.a, problem.b, problem.out, *problem.operands)
        left, right, result, extra = (
            as_strided(
                array,
                (problem.batch, *size),
                8 * np.array([sum(each.batch_strides), *each[1:3]]),
            )
            for array, each, size in zip(
                arrays, matrices, [(m, k), (k, n), (m, n), (m, n)], strict=True
            )
        )
        result[...] = left @ right + extra
        np.testing.assert_array_equal(arrays[2], arrays[0] @ arrays[1] + arrays[3])
        checked += 1
    assert checked > 250


def test_a_batch_that_shares_its_weight_becomes_rows():
    problem = describe(dense(4, 5, 6, 7), dense(8, 7).transposed(), dense(4, 5, 6, 8))
    assert problem[:4] == (120, 8, 7, 1)
    assert problem.b[1:] == (1, 7, ())


def test_a_batch_of_single_rows_becomes_one_matrix():
    assert describe(dense(9, 1, 7), dense(7, 8), dense(9, 1, 8))[:4] == (9, 8, 7, 1)


def test_a_bias_for_each_batch_keeps_the_batches_apart():
    problem = describe(dense(4, 6, 7), dense(7, 8), dense(4, 6, 8), [dense(4, 1, 8)])
    assert problem[:4] == (6, 8, 7, 4)


def test_dense_batch_axes_merge():
    problem = describe(dense(2, 3, 4, 5), dense(2, 3, 5, 6), dense(2, 3, 4, 6))
    assert (problem.batch, problem.a.batch_strides) == (6, (20,))
