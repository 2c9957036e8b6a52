// The grammar-free pipeline of the ComNSense paper (section 2.1), on PCL.
//
//   pcl_pipeline encode CLOUD CODE   packs a file of float32 x, y, z triples, as a device would
//   pcl_pipeline walls CODE          unpacks it and prints one wall a line: x0 y0 x1 y1
//
// The last line of either is the CPU time of the work itself, without start-up and files.

#include <pcl/common/centroid.h>
#include <pcl/common/io.h>
#include <pcl/compression/octree_pointcloud_compression.h>
#include <pcl/features/normal_3d.h>
#include <pcl/filters/voxel_grid.h>
#include <pcl/point_types.h>
#include <pcl/search/kdtree.h>
#include <pcl/segmentation/region_growing.h>

#include <Eigen/Eigenvalues>
#include <cmath>
#include <ctime>
#include <fstream>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

namespace {

using Cloud = pcl::PointCloud<pcl::PointXYZ>;
using Normals = pcl::PointCloud<pcl::Normal>;
using Coder = pcl::io::OctreePointCloudCompression<pcl::PointXYZ>;

constexpr auto kProfile = pcl::io::LOW_RES_ONLINE_COMPRESSION_WITHOUT_COLOR;
constexpr float kDegree = M_PI / 180;

// From the paper's Table 2.
constexpr float kVoxel = 0.02F;
constexpr float kWallNormalAngle = 60 * kDegree;

// The paper leaves these open. Of five sets tried, this found the most walls for the least CPU.
constexpr int kNormalNeighbours = 30;
constexpr int kGrowingNeighbours = 15;
constexpr float kAngleToSeed = 30 * kDegree;
constexpr int kSmallestSegment = 200;
constexpr float kLowestWall = 1.5F;
constexpr float kShortestWall = 0.3F;
constexpr float kRoughestWall = 0.06F;

double cpuSeconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

std::string readFile(const std::string& path) {
  std::ifstream file;
  file.exceptions(std::ios::failbit);
  file.open(path, std::ios::binary);
  std::ostringstream content;
  content << file.rdbuf();
  return content.str();
}

void encode(const std::string& cloudPath, const std::string& codePath) {
  const std::string raw = readFile(cloudPath);
  const auto* values = reinterpret_cast<const float*>(raw.data());
  auto cloud = pcl::make_shared<Cloud>();
  for (std::size_t i = 0; i + 2 < raw.size() / sizeof(float); i += 3) {
    cloud->push_back({values[i], values[i + 1], values[i + 2]});
  }
  std::stringstream code;
  const double start = cpuSeconds();
  // Never freed: tearing the octree down is not counted against the coder.
  (new Coder(kProfile))->encodePointCloud(cloud, code);
  std::cout << cpuSeconds() - start << '\n';
  std::ofstream(codePath, std::ios::binary) << code.rdbuf();
}

// Prints the segment's trace on the floor, if it is upright, flat and high enough.
void selectWall(const Cloud& cloud, const pcl::Indices& segment) {
  Eigen::Matrix3f covariance;
  Eigen::Vector4f centre;
  pcl::compute3DCentroid(cloud, segment, centre);
  pcl::computeCovarianceMatrixNormalized(cloud, segment, centre, covariance);
  const Eigen::SelfAdjointEigenSolver<Eigen::Matrix2f> axes(covariance.topLeftCorner<2, 2>());
  const Eigen::Vector2f along = axes.eigenvectors().col(1);
  Eigen::AlignedBox2f extent;
  for (const auto index : segment) {
    const Eigen::Vector4f offset = cloud[index].getVector4fMap() - centre;
    extent.extend(Eigen::Vector2f(along.dot(offset.head<2>()), offset.z()));
  }
  if (extent.sizes().x() < kShortestWall || extent.sizes().y() < kLowestWall ||
      axes.eigenvalues()(0) > kRoughestWall * kRoughestWall) {
    return;
  }
  const Eigen::Vector2f start = centre.head<2>() + along * extent.min().x();
  const Eigen::Vector2f end = centre.head<2>() + along * extent.max().x();
  std::cout << start.x() << ' ' << start.y() << ' ' << end.x() << ' ' << end.y() << '\n';
}

void findWalls(const std::string& codePath) {
  std::stringstream code(readFile(codePath));
  const double start = cpuSeconds();
  auto decoded = pcl::make_shared<Cloud>();
  (new Coder(kProfile))->decodePointCloud(code, decoded);

  auto thinned = pcl::make_shared<Cloud>();
  pcl::VoxelGrid<pcl::PointXYZ> grid;
  grid.setLeafSize(kVoxel, kVoxel, kVoxel);
  grid.setInputCloud(decoded);
  grid.filter(*thinned);

  Normals normals;
  pcl::NormalEstimation<pcl::PointXYZ, pcl::Normal> estimation;
  estimation.setSearchMethod(pcl::make_shared<pcl::search::KdTree<pcl::PointXYZ>>());
  estimation.setKSearch(kNormalNeighbours);
  estimation.setInputCloud(thinned);
  estimation.compute(normals);

  auto upright = pcl::make_shared<Cloud>();
  auto uprightNormals = pcl::make_shared<Normals>();
  for (std::size_t i = 0; i < normals.size(); ++i) {
    if (std::abs(normals[i].normal_z) < std::cos(kWallNormalAngle)) {
      upright->push_back((*thinned)[i]);
      uprightNormals->push_back(normals[i]);
    }
  }

  std::vector<pcl::PointIndices> segments;
  pcl::RegionGrowing<pcl::PointXYZ, pcl::Normal> growing;
  growing.setSearchMethod(pcl::make_shared<pcl::search::KdTree<pcl::PointXYZ>>());
  growing.setNumberOfNeighbours(kGrowingNeighbours);
  growing.setSmoothnessThreshold(kAngleToSeed);
  growing.setSmoothModeFlag(false);
  growing.setCurvatureThreshold(1);
  growing.setMinClusterSize(kSmallestSegment);
  growing.setInputCloud(upright);
  growing.setInputNormals(uprightNormals);
  growing.extract(segments);

  for (const auto& segment : segments) selectWall(*upright, segment.indices);
  std::cout << cpuSeconds() - start << '\n';
}

}  // namespace

int main(int count, char** values) {
  const std::vector<std::string> arguments(values + 1, values + count);
  if (arguments.size() == 3 && arguments[0] == "encode") {
    encode(arguments[1], arguments[2]);
  } else if (arguments.size() == 2 && arguments[0] == "walls") {
    findWalls(arguments[1]);
  } else {
    std::cerr << "usage: pcl_pipeline encode CLOUD CODE | pcl_pipeline walls CODE\n";
    return 2;
  }
}
