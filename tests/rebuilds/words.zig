//! Scores the words of a text.
const std = @import("std");

const vowels = "aeiou";

noinline fn score(word: []const u8) u32 {
    var total: u32 = 0;
    for (word) |letter| {
        total += if (std.mem.indexOfScalar(u8, vowels, letter) != null) 3 else 1;
    }
    return total;
}

noinline fn bonus(length: usize) u32 {
    return if (length > 6) 50 else 0;
}

export fn run(text: [*]const u8, length: usize) u32 {
    var words = std.mem.tokenizeScalar(u8, text[0..length], ' ');
    var best: u32 = 0;
    while (words.next()) |word| best = @max(best, score(word) + bonus(word.len));
    var buffer: [32]u8 = undefined;
    const line = std.fmt.bufPrint(&buffer, "best {d}", .{best}) catch return 0;
    return best + @as(u32, @intCast(line.len));
}
