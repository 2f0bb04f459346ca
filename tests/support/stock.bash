# Reads a log as stock pmcstat does, with none of pmckit's code.

# stock_records LOG: "map START PATH" and "sample PC", in decimal, up to the first close record.
stock_records() {
    perl -0777 -ne 'for (my $at = 0; $at < length; $at += $size) {
            ($size, $type, $magic) = unpack "vCC", substr $_, $at, 4;
            die "bad record at $at" if $magic != 0xEE || $size < 16 || $size > 4128 || $size % 4 || $type > 20;
            last if $type == 1;
            printf "map %u %s\n", unpack "x24 Q< Z*", substr $_, $at, $size if $type == 14;
            printf "sample %u\n", unpack "x32 Q<", substr $_, $at, $size if $type == 16;
        }' "$1"
}

# stock_counts LOG: "FUNCTION COUNT", where a sample counts as one. Names come from the ELF files
# that map-ins give, by the rule of FreeBSD 14; the rest is "?".
stock_counts() {
    stock_records "$1" | perl -ne '($kind, $address, $path) = split " ", $_, 3;
        if ($kind eq "sample") { $counts{$address}++; next }
        chomp $path;
        ($start, $align) = map hex, `readelf -lW \Q$path\E` =~ /LOAD +\S+ (\S+) .* [R ][W ]E (\S+)/;
        $slide = $address - ($start - $start % $align);
        for (`nm -nS \Q$path\E`) { push @symbols, [$slide + hex $1, hex $2, $3] if /^(\S+) (?:(\S{16}) )?[tTW] (.*)/ }
        END {
            for $pc (keys %counts) {
                @below = grep { $_->[0] <= $pc } @symbols;
                ($found) = grep { $pc < $_->[0] + $_->[1] } @below;
                $found //= $below[-1] if @below && !$below[-1][1] && @below < @symbols; # a label in assembly
                $by_name{$found ? $found->[2] : "?"} += $counts{$pc};
            }
            print "$_ $by_name{$_}\n" for sort keys %by_name;
        }'
}

# stock_gap LOG: the greatest difference, in points, between a function's share there and in our report.
stock_gap() {
    stock_counts "$1" >stock.counts
    pmckit report --no-inline --format json "$1" | jq -r '.events[0].functions[] | "\(.name) \(.self)"' >our.costs
    awk 'NR == FNR { stock[$1] = $2; stock_total += $2; names[$1]; next }
        { name = $1 ~ /\+0x|^\[/ ? "?" : $1; ours[name] += $NF; our_total += $NF; names[name] }
        END { for (name in names) {
                gap = 100 * (stock[name] / stock_total - ours[name] / our_total)
                if (gap * gap > most * most) most = gap
            }
            printf "%.3f\n", most < 0 ? -most : most }' stock.counts our.costs
}
