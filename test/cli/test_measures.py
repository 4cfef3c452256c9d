from agent3d_ros.cli.measures import print_figures


def test_a_list_of_numbers_is_one_figure(capsys):
    print_figures({"fused_hz": 26.4, "memory_gb_at_each_fifth": [1.5, 1.75]})
    printed = capsys.readouterr().out
    assert "26.4" in printed
    assert "1.5, 1.75" in printed
