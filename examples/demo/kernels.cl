/* One work item computes one output value. `channels` and `side` are the input's. */

kernel void conv3x3(global const float *input, global float *output, int channels, int side,
                    global const float *weights, global const float *bias)
{
    const int i = get_global_id(0), filter = i / (side * side), y = i / side % side, x = i % side;
    float sum = bias[filter];

    for (int channel = 0; channel < channels; channel++)
        for (int row = max(y - 1, 0); row <= min(y + 1, side - 1); row++)
            for (int column = max(x - 1, 0); column <= min(x + 1, side - 1); column++)
                sum += input[(channel * side + row) * side + column] *
                       weights[(filter * channels + channel) * 9 + (row - y + 1) * 3 + column - x + 1];
    output[i] = sum;
}

kernel void relu(global const float *input, global float *output, int channels, int side)
{
    const int i = get_global_id(0);

    output[i] = fmax(input[i], 0.0f);
}

kernel void max_pool(global const float *input, global float *output, int channels, int side)
{
    const int i = get_global_id(0), corner = i / (side / 2) * 2 * side + i % (side / 2) * 2;

    output[i] = fmax(fmax(input[corner], input[corner + 1]),
                     fmax(input[corner + side], input[corner + side + 1]));
}

kernel void dense(global const float *input, global float *output, int channels, int side,
                  global const float *weights, global const float *bias)
{
    const int i = get_global_id(0), count = channels * side * side;
    float sum = bias[i];

    for (int k = 0; k < count; k++)
        sum += weights[i * count + k] * input[k];
    output[i] = sum;
}

kernel void softmax(global const float *input, global float *output, int channels, int side)
{
    const int i = get_global_id(0);
    float sum = 0;

    for (int k = 0; k < channels * side * side; k++)
        sum += exp(input[k] - input[i]);
    output[i] = 1 / sum;
}
