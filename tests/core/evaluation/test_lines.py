def test_lengths_leave_out_the_way_between_lines(draw):
    lines = draw([[(0, 0), (3, 4), (3, 10)], []], [[(50, 50)], [(0, 0), (0, 2)]])
    assert lines.lengths_m().tolist() == [11, 0, 0, 2]
