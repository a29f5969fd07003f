from benchmarks.speed.workloads import disagreements


def test_the_benchmark_notices_answers_that_differ():
    choices = [[-1.0, -2.0], [-1.0, -2.0], [-1.0, float("nan")]]
    assert disagreements("multiple_choice", choices, [[-1.0, -2.0001], [-1.0, -2.01], [-1.0, -2.0]])[0] == 2
    assert disagreements("generate_until", [" 4", " 5"], [" 4", " 6"])[0] == 1
    assert disagreements("loglikelihood_rolling", [-5000.0, -5000.0], [-5000.01, -5001.0]) == (1, 1.0)
